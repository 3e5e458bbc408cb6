"""Prometheus metrics. They are read from the store, so the one server speaks for every worker on every host."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from tutee.projects.jobs.dispatch import QUEUES, queue_depths
from tutee.projects.reports.status import Status, all_statuses
from tutee.projects.runtime import Runtime
from tutee.store.heartbeats import SCHEDULER, alive
from tutee.store.runs import totals
from tutee.store.tables.work import FAILED_STAGE, Total
from tutee.store.work import JobName

_PROJECT_GAUGES: dict[str, tuple[str, Callable[[Status], int]]] = {
    "labels": ("Tasks with a usable label.", itemgetter("labelled")),
    "labels_untrained": ("Changes to labels that no model has trained on.", itemgetter("untrained_changes")),
    "pool_tasks": ("Tasks left to label.", itemgetter("pool")),
    "unusable_tasks": ("Tasks whose text or label cannot be used.", itemgetter("unusable")),
    "queue_tasks": ("Tasks in the annotators' queue.", lambda report: len(report["queue"])),
    "failing_jobs": ("Jobs whose last run failed.", lambda report: len(report["errors"])),
}


class StoreCollector(Collector):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[Metric]:
        reports = all_statuses(self._runtime)
        for name, (meaning, read) in _PROJECT_GAUGES.items():
            yield _gauge(name, meaning, "project", {str(report["project"]): read(report) for report in reports})
        with self._runtime.store.session() as db:
            stage_totals = totals(db)
            processes = alive(db)
        due = queue_depths(self._runtime.store)
        yield _gauge("queue_depth", "Jobs waiting for a worker.", "queue", {name: due[name] for name in QUEUES})
        yield _gauge("processes", "Live processes.", "role", {name: processes[name] for name in (*QUEUES, SCHEDULER)})
        yield from _run_metrics(stage_totals, [report["project"] for report in reports])


def _run_metrics(stage_totals: Sequence[Total], project_ids: Sequence[int]) -> tuple[Metric, Metric]:
    stages = SummaryMetricFamily("tutee_stage_seconds", "Time by stage.", labels=["project", "job", "stage"])
    failures = CounterMetricFamily("tutee_failures", "Runs that failed.", labels=["project", "job"])
    failed = {(project_id, JobName.ROUND.value): 0 for project_id in project_ids}  # So that a first failure is a rise.
    for total in stage_totals:
        if total.stage == FAILED_STAGE:
            failed[total.project_id, total.job] = total.count
        else:
            stages.add_metric([str(total.project_id), total.job, total.stage], total.count, total.seconds)
    for (project_id, job), count in failed.items():
        failures.add_metric([str(project_id), job], count)
    return stages, failures


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"tutee_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
