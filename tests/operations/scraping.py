from collections import Counter

from prometheus_client.parser import text_string_to_metric_families


def metrics_of(server):
    """Each sample by its name and its labels' sorted values, summed over the workers."""
    reply = server.http.get("/metrics", headers={"Authorization": f"Bearer {server.admin.token}"})
    totals = Counter()
    for family in text_string_to_metric_families(reply.raise_for_status().text):
        for name, labels, value, *_ in family.samples:
            totals[name, *sorted(text for label, text in labels.items() if label != "worker")] += value
    return totals
