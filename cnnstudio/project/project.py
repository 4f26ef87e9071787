"""One piece of work."""


class Project:
    pass
