"""What an import left behind."""

from feedback.exports import feedback_rows


def counts(job, names):
    lines = [row.line for row in job.rejected_rows.all()]
    return {name: lines if name.startswith("rejected") else getattr(job, name) for name in names}


def exported(project):
    return {row["id"]: row for row in feedback_rows(project)}
