"""A call of the accessor as a value, so that tables can hold it and any host can run it."""

COMPANIONS = (
    "other",
    "labels",
    "trials",
    "exposure",
    "counts",
    "weights",
    "cluster",
    "strata",
    "by",
    "paired",
    "covariates",
    "against",
)


class Call:
    def __init__(self, name, /, *arguments, **keywords):
        self.name, self.arguments, self.keywords = name, arguments, keywords

    def on(self, accessor):
        return getattr(accessor, self.name)(*self.arguments, **self.keywords)

    def using(self, **keywords):
        return Call(self.name, *self.arguments, **self.keywords | keywords)

    @property
    def companions(self):
        """The other columns that the call reads."""
        return [self.keywords[keyword] for keyword in COMPANIONS if keyword in self.keywords]

    @property
    def needs_all_groups(self):
        """Whether a polars expression, which sees only its own group, must refuse it."""
        names = {self.name, *filter(lambda each: isinstance(each, str), self.arguments), *self.keywords}
        return bool(names & {"shares", "total", "strata", "population", "adjust"})

    def __str__(self):
        def show(value):
            return getattr(value, "__name__", None) or str(value)

        keywords = [key if key == value else f"{key}={show(value)}" for key, value in self.keywords.items()]
        return f"{self.name}({', '.join([*map(show, self.arguments), *keywords])})"
