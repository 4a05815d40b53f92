"""Gathers each domain's tables into the one Django app."""

import triangle_app.accounts.models
import triangle_app.corpora.models
import triangle_app.feeds.models
import triangle_app.jobs.models
import triangle_app.recommendations.models
import triangle_app.results.models
import triangle_app.scoring.models
import triangle_app.spaces.models
import triangle_app.studies.models
import triangle_app.tokens.models  # noqa: F401
