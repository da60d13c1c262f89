# Scrapes examples/kubernetes in the namespace "default", under the jobs that alerts.yml expects.
# The targets are fixed names, so that a server whose pod is gone counts as down.
global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: leasehold
    static_configs:
      - targets:
          - leasehold-0.leasehold.default:9150
          - leasehold-1.leasehold.default:9150
          - leasehold-2.leasehold.default:9150
  - job_name: leasehold-follow
    static_configs:
      - targets: [leasehold-follow.default:9151]
