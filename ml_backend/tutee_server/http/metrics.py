"""Prometheus metrics. They are read from the store, so the one server speaks for every worker on every host."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from tutee.projects.jobs.dispatch import QUEUES, queue_depths
from tutee.projects.reports.status import project_ids, status
from tutee.projects.runtime import Runtime
from tutee.store.heartbeats import alive
from tutee.store.runs import totals
from tutee.store.tables.work import FAILED_STAGE

_PROJECT_GAUGES = {
    "labels": ("labelled", "Tasks with a usable label."),
    "labels_untrained": ("untrained_changes", "New, edited and deleted labels that no model has trained on."),
    "pool_tasks": ("pool", "Tasks left to label."),
    "unusable_tasks": ("unusable", "Tasks whose text or label cannot be used."),
    "queue_tasks": ("queue", "Tasks in the annotators' queue."),
    "failing_jobs": ("errors", "Jobs whose last run failed."),
}


class StoreCollector(Collector):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[Metric]:
        reports = [status(self._runtime, project_id) for project_id in project_ids(self._runtime)]
        for name, (key, meaning) in _PROJECT_GAUGES.items():
            values = {str(r["project"]): len(r[key]) if isinstance(r[key], list) else r[key] for r in reports}
            yield _gauge(name, meaning, "project", values)
        with self._runtime.store.session() as db:
            stage_totals = totals(db)
            processes = alive(db)
        due = queue_depths(self._runtime.store)
        yield _gauge("queue_depth", "Jobs waiting for a worker.", "queue", {name: due[name] for name in QUEUES})
        yield _gauge("processes", "Live processes.", "role", {name: processes[name] for name in (*QUEUES, "scheduler")})
        stages = SummaryMetricFamily("tutee_stage_seconds", "Time by stage.", labels=["project", "job", "stage"])
        failures = CounterMetricFamily("tutee_failures", "Runs that failed.", labels=["project", "job"])
        counts = {(report["project"], "round"): 0 for report in reports}
        for total in stage_totals:
            if total.stage == FAILED_STAGE:
                counts[total.project_id, total.job] = total.count
            else:
                stages.add_metric([str(total.project_id), total.job, total.stage], total.count, total.seconds)
        for (project_id, job), count in counts.items():
            failures.add_metric([str(project_id), job], count)
        yield from (stages, failures)


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"tutee_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
