import copy
import pickle
import threading

from otel_evidence._model import lazy
from otel_evidence._text.values import Sort


def test_a_choice_is_its_text_and_stays_the_one_instance_when_copied():
    assert Sort.DATE == Sort.DATE.value == "date" and isinstance(Sort.DATE, Sort)
    assert pickle.loads(pickle.dumps(Sort.DATE)) is copy.deepcopy(Sort.DATE) is Sort.DATE


def test_a_lazy_attribute_is_made_once_and_waits_for_no_other_instance():
    entered, released = threading.Event(), threading.Event()

    class Thing:
        is_stuck = False

        @lazy
        def value(self):
            if self.is_stuck:
                entered.set()
                released.wait(10)
            return object()

    stuck, free = Thing(), Thing()
    stuck.is_stuck = True
    thread = threading.Thread(target=lambda: stuck.value)
    thread.start()
    entered.wait(10)
    assert free.value is free.value
    assert thread.is_alive()
    released.set()
    thread.join()
