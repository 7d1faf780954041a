"""Print the tables of the lessons: the gain of each step, and the five families compared."""

import argparse
import importlib

LESSONS = ("neighbors", "tree", "forest", "bayes", "svm", "compared")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lessons", description=__doc__)
    parser.add_argument("lessons", nargs="*", help=f"any of {', '.join(LESSONS)}; default: all")
    lessons = parser.parse_args().lessons
    if unknown := set(lessons) - set(LESSONS):
        parser.error(f"no lesson {unknown.pop()!r}; choose from {', '.join(LESSONS)}")
    for lesson in lessons or LESSONS:
        print(f"\n### {lesson}\n")
        for line in importlib.import_module(f"benchmarks.lessons.{lesson}").report():
            print(line, flush=True)


if __name__ == "__main__":
    main()
