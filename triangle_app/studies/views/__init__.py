"""Pages for designing and running studies, and the questionnaire."""
