# A second kube-scheduler that asks `schedlab serve`. Pods choose it with `schedulerName: schedlab`.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
# Outside a pod, add:
# clientConnection:
#   kubeconfig: /path/to/kubeconfig
# Of several copies, only the one that holds this lease places pods. Name it after the profile.
leaderElection:
  leaderElect: true
  resourceNamespace: schedlab
  resourceName: schedlab
# Otherwise the policy sees only a sample of a large cluster.
percentageOfNodesToScore: 100
profiles:
  - schedulerName: schedlab
extenders:
  - urlPrefix: http://127.0.0.1:8888
    filterVerb: filter
    prioritizeVerb: prioritize
    # One of the extender's ten points outweighs all the built-in scores together.
    weight: 1000
    # Send the nodes' names, and not the whole objects.
    nodeCacheCapable: true
    httpTimeout: 5s
    # Pods wait while the extender is down. With `true`, the built-in scores place them.
    ignorable: false
