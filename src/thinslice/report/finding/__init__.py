"""The sentences that open a report: what each chapter shows, and what should worry a reader."""
