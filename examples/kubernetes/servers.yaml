# Three servers, which clients list as leasehold-0.leasehold, leasehold-1.leasehold and
# leasehold-2.leasehold. See docs/install.md.
apiVersion: v1
kind: Service
metadata:
  name: leasehold
spec:
  # A name for each server and no balancing, since all users of a key must reach the same one.
  clusterIP: None
  # A server that is full or stopping still holds its keys. Without its name, writers could not
  # delete them, while readers that are already connected would go on reading them.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: leasehold}
  ports:
    - {name: memcached, port: 11211, targetPort: memcached}
    - {name: admin, port: 9150, targetPort: admin}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: leasehold
data:
  policy.toml: |
    # Changes no answer, and lets the dashboard work out what to advise.
    guard = "observe"

    # Not a copy of anything, and must vanish on delete.
    [prefix."session:"]
    guard = "off"
    stale-for = "0s"
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: leasehold
spec:
  serviceName: leasehold
  # Another number moves keys between servers: change every client's list and the follower's,
  # then flush all the servers.
  replicas: 3
  # No server's start waits for another's readiness.
  podManagementPolicy: Parallel
  # An update empties one server at a time. This lets each fill before the next is emptied.
  minReadySeconds: 60
  selector:
    matchLabels: {app.kubernetes.io/name: leasehold}
  template:
    metadata:
      labels: {app.kubernetes.io/name: leasehold}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: leasehold}
      containers:
        - name: server
          image: leasehold:0.1.0
          command: [leasehold-server]
          args:
            - --listen=*
            - --port=11211
            - --memory-limit=1024
            - --conn-limit=4096
            - --threads=2
            - --config=/etc/leasehold/policy.toml
            - --watch-config
            - --log-format=json
            # In an IPv6 cluster, "::".
            - --admin-listen=0.0.0.0
            - --admin-port=9150
          ports:
            - {name: memcached, containerPort: 11211}
            - {name: admin, containerPort: 9150}
          # Memory: 1.2 times --memory-limit, 16 MiB, and 28 KiB for each connection, with the rest
          # for the kernel's socket buffers. No limit on CPU, since a throttled server stalls.
          resources:
            requests: {cpu: "1", memory: 1536Mi}
            limits: {memory: 1536Mi}
          # Holds back updates and evictions while a server refuses clients. It moves no traffic.
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          # Patient, since a restart empties the server.
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # The whole folder: a file mounted by subPath is never updated.
          volumeMounts:
            - {name: policy, mountPath: /etc/leasehold, readOnly: true}
      volumes:
        - name: policy
          configMap: {name: leasehold}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: leasehold
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: leasehold}
---
# The servers ask for no login, and their dashboards show keys.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: leasehold
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: leasehold}
  ingress:
    - ports: [{port: memcached}]
      from:
        - podSelector:
            matchLabels: {leasehold-client: "true"}
    - ports: [{port: admin}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
