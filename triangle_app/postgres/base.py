import time

from django.db.backends.postgresql import base

IDLE_SECONDS = 1


class DatabaseWrapper(base.DatabaseWrapper):
    last_used = 0.0

    def close_if_health_check_failed(self) -> None:
        """Django checks a connection once a request. A job leaves one idle for hours, and firewalls drop those."""
        now = time.monotonic()
        if now - self.last_used > IDLE_SECONDS and self.autocommit:
            self.health_check_done = False
        self.last_used = now
        super().close_if_health_check_failed()

    def init_connection_state(self) -> None:
        """A pooler such as PgBouncer invents the process id that it reports, and keeps no cursor between queries."""
        super().init_connection_state()
        with self.connection.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            if cursor.fetchone()[0] != self.connection.info.backend_pid:
                self.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True
