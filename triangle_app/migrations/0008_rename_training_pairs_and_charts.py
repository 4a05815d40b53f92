from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ("triangle_app", "0007_tuned_on_by_key"),
    ]

    operations = [
        migrations.RenameModel(old_name='Lesson', new_name='TrainingPairs'),
        migrations.RenameField(model_name='snapshot', old_name='drawings', new_name='charts'),
    ]
