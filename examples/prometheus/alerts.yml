# Alert rules for the /metrics of leasehold-server, scraped as the job "leasehold", and for those
# of the probe and the follower, as "leasehold-probe" and "leasehold-follow".
groups:
  - name: leasehold
    rules:
      - alert: LeaseholdDown
        expr: up{job="leasehold"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer: its keys are read from the database."

      # A prefix's series appear with its first miss, so a count that is new counts as a rise.
      - alert: LeaseholdStaleSets
        expr: >
          (leasehold_prefix_stale_sets_total - leasehold_prefix_stale_sets_stopped_total > 0)
          and (
            increase(leasehold_prefix_stale_sets_total[15m])
              > increase(leasehold_prefix_stale_sets_stopped_total[15m])
            or (leasehold_prefix_stale_sets_total
              unless leasehold_prefix_stale_sets_total offset 15m)
          )
        labels: {severity: ticket}
        annotations:
          summary: "Old values were cached under '{{ $labels.prefix }}': turn on the guard there."

      # Behind a pool, and under "pooled", the count above stays at zero. The unproven fills of
      # "pooled-strict" are left out, since there is no stricter mode to turn on.
      - alert: LeaseholdPossibleStaleSets
        expr: >
          increase(leasehold_guard_possible_stale_sets_total[15m])
            > increase(leasehold_guard_unproven_fills_total[15m])
        labels: {severity: ticket}
        annotations:
          summary: "Old values may have been cached behind a pool: run leasehold advise."

      - alert: LeaseholdHerd
        expr: rate(leasehold_prefix_herd_misses_total[5m]) > 10
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Readers repeat each other's queries under '{{ $labels.prefix }}'."

      - alert: LeaseholdFillsRefused
        expr: >
          rate(leasehold_fills_refused_total[5m]) > rate(leasehold_fills_stored_total[5m]) + 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Most fills are refused: keys are written faster than they load, or a replica lags."

      - alert: LeaseholdSlowFills
        expr: histogram_quantile(0.99, rate(leasehold_wait_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Readers wait over a second for loads: look at the database."

      - alert: LeaseholdForgetsLeases
        expr: >
          rate(leasehold_leases_forgotten_total[5m]) + rate(leasehold_floors_widened_total[5m]) > 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Good fills may be refused for want of memory: raise -m."

      - alert: LeaseholdEvictsAndMisses
        expr: >
          rate(leasehold_evictions_total[15m]) > 0
          and rate(leasehold_get_misses_total[15m]) > rate(leasehold_get_hits_total[15m]) / 4
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Over a fifth of reads miss while items are evicted: raise -m."

      - alert: LeaseholdRefusesWrites
        expr: increase(leasehold_store_no_memory_total[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: "Writes are refused for want of memory: raise -m, or drop -M."

      - alert: LeaseholdRefusesConnections
        expr: >
          increase(leasehold_rejected_connections_total[5m])
          + increase(leasehold_listen_disabled_total[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: "Clients are turned away, and their deletes lost: raise -c or the descriptor limit."

  - name: leasehold-tools
    rules:
      - alert: LeaseholdProbeFindsStaleKeys
        expr: increase(leasehold_probe_stale_found_total[15m]) > 0 or leasehold_probe_stale_keys > 0
        labels: {severity: ticket}
        annotations:
          summary: "Cached values differ from the database: the probe's log names the keys."

      - alert: LeaseholdProbeIsBlind
        expr: >
          increase(leasehold_probe_unchecked_total[15m]) > 0
          or increase(leasehold_probe_checks_total[15m]) == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The probe compares no key, or cannot compare some: see its checks."

      - alert: LeaseholdProbeDown
        expr: up{job="leasehold-probe"} == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Nothing is checking the cache against the database."

      # A spare is never healthy, which is no trouble while a follower of its job works.
      - alert: LeaseholdFollowerBehind
        expr: >
          (
            up{job="leasehold-follow"} == 0
            or leasehold_follow_healthy == 0
            or leasehold_follow_lag_seconds > 10
          ) unless (leasehold_follow_spare == 1 and on (job) leasehold_follow_spare == 0)
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Changes are not reaching every server: the follower's /healthz says why."
