# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'leasehold_prefix_stale_sets_total{prefix="open:"}', values: 0+0x19 1+0x40}
      - {series: 'leasehold_prefix_stale_sets_stopped_total{prefix="open:"}', values: 0+0x60}
      - {series: 'leasehold_prefix_stale_sets_total{prefix="new:"}', values: _x20 1+0x40}
      - {series: 'leasehold_prefix_stale_sets_stopped_total{prefix="new:"}', values: _x20 0+0x40}
      - {series: 'leasehold_prefix_stale_sets_total{prefix="guarded:"}', values: 3+5x60}
      - {series: 'leasehold_prefix_stale_sets_stopped_total{prefix="guarded:"}', values: 3+5x60}
      - {series: 'leasehold_prefix_herd_misses_total{prefix="feed:"}', values: 0+1200x60}
      - {series: 'leasehold_prefix_herd_misses_total{prefix="calm:"}', values: 0+60x60}
    alert_rule_test:
      - eval_time: 25m
        alertname: LeaseholdStaleSets
        exp_alerts:
          - exp_labels: {severity: ticket, prefix: "open:"}
            exp_annotations:
              summary: "Old values were cached under 'open:': turn on the guard there."
          - exp_labels: {severity: ticket, prefix: "new:"}
            exp_annotations:
              summary: "Old values were cached under 'new:': turn on the guard there."
      - {eval_time: 50m, alertname: LeaseholdStaleSets, exp_alerts: []}
      - eval_time: 25m
        alertname: LeaseholdHerd
        exp_alerts:
          - exp_labels: {severity: ticket, prefix: "feed:"}
            exp_annotations:
              summary: "Readers repeat each other's queries under 'feed:'."

  - interval: 1m
    input_series:
      - {series: 'leasehold_probe_stale_found_total{instance="p"}', values: 0+0x9 1+0x50}
      - {series: 'leasehold_probe_checks_total{instance="p"}', values: 0+100x60}
      - {series: 'leasehold_probe_checks_total{instance="blind"}', values: 0+0x60}
      - {series: 'leasehold_follow_healthy{instance="f"}', values: 1+0x60}
      - {series: 'leasehold_follow_lag_seconds{instance="f"}', values: 0+0x9 60+60x5 0+0x40}
    alert_rule_test:
      - eval_time: 13m
        alertname: LeaseholdProbeFindsStaleKeys
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p}
            exp_annotations:
              summary: "Cached values differ from the database: the probe's log names the keys."
      - eval_time: 13m
        alertname: LeaseholdFollowerBehind
        exp_alerts:
          - exp_labels: {severity: page, instance: f}
            exp_annotations:
              summary: "Changes are not reaching every server: the follower's /healthz says why."
      - eval_time: 40m
        alertname: LeaseholdProbeIsBlind
        exp_alerts:
          - exp_labels: {severity: ticket, instance: blind}
            exp_annotations:
              summary: "The probe compares no key, or cannot compare some: see its checks."
      - {eval_time: 40m, alertname: LeaseholdProbeFindsStaleKeys, exp_alerts: []}
      - {eval_time: 40m, alertname: LeaseholdFollowerBehind, exp_alerts: []}

  - interval: 1m
    input_series:
      - {series: 'leasehold_follow_healthy{job="pair", instance="a"}', values: 1+0x9}
      - {series: 'leasehold_follow_spare{job="pair", instance="a"}', values: 0+0x9}
      - {series: 'leasehold_follow_healthy{job="pair", instance="b"}', values: 0+0x9}
      - {series: 'leasehold_follow_spare{job="pair", instance="b"}', values: 1+0x9}
      - {series: 'leasehold_follow_healthy{job="alone", instance="c"}', values: 0+0x9}
      - {series: 'leasehold_follow_spare{job="alone", instance="c"}', values: 1+0x9}
    alert_rule_test:
      - eval_time: 5m
        alertname: LeaseholdFollowerBehind
        exp_alerts:
          - exp_labels: {severity: page, job: alone, instance: c}
            exp_annotations:
              summary: "Changes are not reaching every server: the follower's /healthz says why."

  - interval: 1m
    input_series:
      - {series: 'leasehold_guard_possible_stale_sets_total{instance="pool"}', values: 0+0x9 1+0x50}
      - {series: 'leasehold_guard_unproven_fills_total{instance="pool"}', values: 0+0x60}
      - {series: 'leasehold_guard_possible_stale_sets_total{instance="strict"}', values: 0+5x60}
      - {series: 'leasehold_guard_unproven_fills_total{instance="strict"}', values: 0+5x60}
      - {series: 'leasehold_guard_possible_stale_sets_total{instance="mix"}', values: 0+5x9 51+5x50}
      - {series: 'leasehold_guard_unproven_fills_total{instance="mix"}', values: 0+5x60}
      - {series: 'leasehold_store_no_memory_total{instance="full"}', values: 0+0x9 3+0x50}
      - {series: 'leasehold_store_no_memory_total{instance="once full"}', values: 7+0x60}
    alert_rule_test:
      - eval_time: 12m
        alertname: LeaseholdPossibleStaleSets
        exp_alerts:
          - exp_labels: {severity: ticket, instance: pool}
            exp_annotations:
              summary: "Old values may have been cached behind a pool: run leasehold advise."
          - exp_labels: {severity: ticket, instance: mix}
            exp_annotations:
              summary: "Old values may have been cached behind a pool: run leasehold advise."
      - eval_time: 12m
        alertname: LeaseholdRefusesWrites
        exp_alerts:
          - exp_labels: {severity: page, instance: full}
            exp_annotations:
              summary: "Writes are refused for want of memory: raise -m, or drop -M."
      - {eval_time: 30m, alertname: LeaseholdPossibleStaleSets, exp_alerts: []}
      - {eval_time: 30m, alertname: LeaseholdRefusesWrites, exp_alerts: []}
