apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [configmap.yaml, deployment.yaml, service.yaml, disruption-budget.yaml]
images:
  # Set newName to where you pushed the image.
  - name: taxond
    newName: taxond
