from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("triangle_app", "0001_initial")]

    operations = [
        migrations.AddField("job", "committed", models.BooleanField(default=False, db_default=False)),
        migrations.RenameModel("Judge", "StudyJudge"),
    ]
