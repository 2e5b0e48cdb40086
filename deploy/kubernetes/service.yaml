apiVersion: v1
kind: Service
metadata:
  name: taxond
  labels: {app.kubernetes.io/name: taxond}
spec:
  selector: {app.kubernetes.io/name: taxond}
  # The dashboard's charts are one worker's, so a client keeps to one.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 8080, targetPort: http}
