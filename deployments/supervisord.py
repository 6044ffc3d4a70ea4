"""supervisord, without the second that it waits before it starts its services."""

from supervisor import supervisord


class _Supervisor(supervisord.Supervisor):
    def runforever(self) -> None:
        for group in self.process_groups.values():
            group.transition()
        super().runforever()


if __name__ == "__main__":
    supervisord.Supervisor = _Supervisor
    supervisord.main()
