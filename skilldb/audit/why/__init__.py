"""`why`. `explanation` puts the answer together, from verdicts, absences and advice."""
