# The follower, for the servers of servers.yaml. Set its source and keys below, and give it the
# database's password:
#
#   kubectl create secret generic leasehold-follow --from-file=password=FILE
#
# On PostgreSQL, deleting this leaves its replication slot, which retains WAL until
# `leasehold follow --drop`. For MySQL or MariaDB, rename PGPASSWORD below to MYSQL_PWD.
apiVersion: v1
kind: ConfigMap
metadata:
  name: leasehold-follow
data:
  # Read at the start. After a change: kubectl rollout restart deployment/leasehold-follow
  follow.toml: |
    source = "postgresql://follower@postgres/shop"
    key = ["users=user:{id}"]
    server = ["leasehold-0.leasehold", "leasehold-1.leasehold", "leasehold-2.leasehold"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: leasehold-follow
spec:
  # In an update on PostgreSQL the new follower waits as a spare, and takes over when the old one
  # stops. On MySQL or MariaDB both follow for a moment, and the new one invalidates its prefixes.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: leasehold-follow}
  template:
    metadata:
      labels: {app.kubernetes.io/name: leasehold-follow, leasehold-client: "true"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: follower
          image: leasehold:0.1.0
          command: [leasehold, follow]
          args:
            - --config=/etc/leasehold/follow.toml
            - --log-format=json
            - --admin-listen=0.0.0.0
            - --admin-port=9151
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: leasehold-follow, key: password}
          ports:
            - {name: admin, containerPort: 9151}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 256Mi}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          # Not /healthz, which fails on a spare, and while a server or the database is down. A
          # restart mends none of these, and turns the keys that a server is owed into prefixes.
          livenessProbe:
            httpGet: {path: /metrics, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/leasehold, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: leasehold-follow}
---
# For Prometheus, which must reach the follower most of all when it is unready.
apiVersion: v1
kind: Service
metadata:
  name: leasehold-follow
spec:
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: leasehold-follow}
  ports:
    - {name: admin, port: 9151, targetPort: admin}
