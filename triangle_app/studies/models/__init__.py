from triangle_app.studies.models.answers import Answer, Assignment, Evaluator
from triangle_app.studies.models.study import Question, Study, StudyJudge, new_token

__all__ = ["Answer", "Assignment", "Evaluator", "Question", "Study", "StudyJudge", "new_token"]
