# A namespace for trials, and the least that Reprobe must be allowed in it.
# To run from your own machine, add yourself to the binding's subjects.
apiVersion: v1
kind: Namespace
metadata:
  name: reprobe
  labels:
    # The supervisor needs NET_ADMIN and SYS_PTRACE, which no lower level allows. The agent gets neither.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: reprobe, namespace: reprobe}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reprobe, namespace: reprobe}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, delete, list, watch]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [events], verbs: [list]} # to say why a pod does not start
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reprobe, namespace: reprobe}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reprobe}
subjects:
  - {kind: ServiceAccount, name: reprobe, namespace: reprobe}
