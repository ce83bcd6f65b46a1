"""`usage`: which skills the agents have used. Only this package reads transcripts."""
