apiVersion: 1
providers:
  - name: taxond
    type: file
    options:
      path: /etc/grafana/dashboards
