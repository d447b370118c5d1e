"""What is kept: models, files, the ledger and the job table. The only code that writes."""
