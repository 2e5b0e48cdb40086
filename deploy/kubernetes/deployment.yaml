apiVersion: apps/v1
kind: Deployment
metadata:
  name: taxond
  labels: {app.kubernetes.io/name: taxond}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: taxond}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: taxond}
    spec:
      # Services named taxond or taxond-* would inject TAXOND_* variables among the settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # A worker drains for up to 20 s, then leaves the group.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: taxond}
      containers:
        - name: taxond
          image: taxond:0.2.0
          envFrom:
            - configMapRef: {name: taxond}
            - secretRef: {name: taxond}
          env:
            # Named, so that a Secret without it is reported as such.
            - name: TAXOND_TOKEN
              valueFrom:
                secretKeyRef: {name: taxond, key: TAXOND_TOKEN}
          ports:
            - {name: http, containerPort: 8080}
          # A new pod compiles kernels.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 36
          # /healthz stays 200 through an outage of Kafka or Redis, which a restart would not mend.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          # Any worker may come to run the fitter, and then needs about 2 GB for 100,000 pages.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kernels, mountPath: /var/cache/taxond}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: kernels, emptyDir: {sizeLimit: 256Mi}}
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
