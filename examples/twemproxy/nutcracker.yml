# twemproxy over three servers started with `--guard pooled`. See docs/clusters.md.
leasehold:
  listen: 127.0.0.1:22121
  # The default, fnv1a_64, sends runs of keys like user:1, user:2 to one server.
  hash: md5
  distribution: ketama
  # Never move a dead server's keys: the copies left behind would miss their deletes.
  auto_eject_hosts: false
  # One connection keeps each client's commands in order.
  server_connections: 1
  # Milliseconds; well above --guard-wait.
  timeout: 1000
  # Keys are placed by the names, so a server can change its address and keep its keys.
  servers:
    - 127.0.0.1:11221:1 one
    - 127.0.0.1:11222:1 two
    - 127.0.0.1:11223:1 three
