from .export import export_study as export_study
from .export import withdraw_rater as withdraw_rater
from .serving import serve_study as serve_study
from .settings import StudySettings as StudySettings
