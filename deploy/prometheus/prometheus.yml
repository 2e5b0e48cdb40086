global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The rules and the dashboard rely on this job's name.
  - job_name: taxond
    # Docker answers a service's name with every replica's address.
    dns_sd_configs:
      - names: [taxond]
        type: A
        port: 8080
        refresh_interval: 10s
