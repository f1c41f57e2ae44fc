"""The rules of the pods scenarios that are put together from mechanisms.

Each application has a queue, whose first pod is tried by priority and then by arrival. Past 64, applications
are merged. A trace gives requests and times, and the mechanisms' traits are still drawn. A pod holds its
request from when it is bound, and runs once it is ready. Its estimate is the mean lifetime of its
application's pods in the training split.

Stop leaves a pod waiting. It is legal under `[usage]`, for a pod that is bound to an instruction set or can
do without its GPU, and after a conflict, unless the cluster is empty or `patience_s` or the guard has run
out. The pod is offered again each period, and as soon as kube-scheduler could place it. A plain heuristic
answers no follow-up decision, so it moves nobody and keeps the usual order.

Once a pod has been pending for `--guard-hours` in all, its queue goes first, and the node that is large
enough and empties first takes no other pod. A pod that was placed overdue isn't evicted or moved again,
unless its node fails.
"""
