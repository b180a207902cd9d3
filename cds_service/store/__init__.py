"""The database: what was shown, what clinicians answered and entered, and which models are active."""
