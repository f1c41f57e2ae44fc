"""Lines of a Spark event log."""

import json

EPOCH = 1_700_000_000_000
SQL = "org.apache.spark.sql.execution.ui.SparkListenerSQL"


def event(kind, fields, family="SparkListener"):
    return json.dumps({"Event": family + kind} | fields) + "\n"


def application(name="app-1"):
    return event("LogStart", {"Spark Version": "3.5.1"}) + event("ApplicationStart", {"App ID": name})


def start(job, *infos, query=None, at=None):
    """Each stage is (id, tasks, parents), and then its RDDs."""
    listed = [
        {"Stage ID": stage, "Number of Tasks": tasks, "Parent IDs": parents}
        | {"RDD Info": [{"RDD ID": rdd} for rdd in rdds]}
        for stage, tasks, parents, *rdds in infos
    ]
    fields = {"Job ID": job, "Submission Time": EPOCH + job if at is None else at, "Stage Infos": listed}
    properties = {} if query is None else {"Properties": {"spark.sql.execution.id": str(query)}}
    return event("JobStart", fields | properties)


def task(stage, index, duration, reason="Success", attempt=0, partition=None):
    info = {"Index": index, "Launch Time": EPOCH, "Finish Time": EPOCH + duration}
    info |= {} if partition is None else {"Partition ID": partition}
    fields = {"Stage ID": stage, "Stage Attempt ID": attempt, "Task End Reason": {"Reason": reason}}
    return event("TaskEnd", fields | {"Task Info": info})


def end(job, result="JobSucceeded"):
    return event("JobEnd", {"Job ID": job, "Job Result": {"Result": result}})


def ran(job, stage, *accumulators):
    """The one task of a job's last stage, and the end of both."""
    info = {"Stage ID": stage, "Accumulables": [{"ID": each} for each in accumulators]}
    return task(stage, 0, 1000) + event("StageCompleted", {"Stage Info": info}) + end(job)


def operator(accumulators, *children):
    return {"metrics": [{"accumulatorId": each} for each in accumulators], "children": children}


def plan(root, kind="ExecutionStart"):
    return event(kind, {"executionId": 0, "sparkPlanInfo": root}, SQL)


def query_end(error=None):
    return event("ExecutionEnd", {"executionId": 0} | ({} if error is None else {"errorMessage": error}), SQL)
