apiVersion: v1
kind: ConfigMap
metadata:
  name: taxond
  labels: {app.kubernetes.io/name: taxond}
data:
  TAXOND_KAFKA: kafka:9092
  # A URL with a password belongs in the Secret, which overrides this.
  TAXOND_REDIS: redis://redis:6379
  TAXOND_LOG_FORMAT: json
