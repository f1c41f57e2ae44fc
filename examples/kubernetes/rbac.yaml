# `schedlab serve` only reads nodes and pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: schedlab-extender
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schedlab-extender
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schedlab-extender
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: schedlab-extender}
subjects:
  - {kind: ServiceAccount, name: schedlab-extender, namespace: kube-system}
---
# The second kube-scheduler gets the roles of the stock one. They cover the extender's too, so a pod that
# holds both programs needs only this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: schedlab-scheduler
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schedlab-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - {kind: ServiceAccount, name: schedlab-scheduler, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schedlab-scheduler-volumes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - {kind: ServiceAccount, name: schedlab-scheduler, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: schedlab-scheduler-authentication
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: schedlab-scheduler, namespace: kube-system}
---
# Copies of a scheduler elect their leader through a lease in this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: schedlab
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: schedlab-scheduler-leases
  namespace: schedlab
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: schedlab-scheduler-leases
  namespace: schedlab
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: schedlab-scheduler-leases}
subjects:
  - {kind: ServiceAccount, name: schedlab-scheduler, namespace: kube-system}
