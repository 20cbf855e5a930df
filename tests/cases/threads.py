"""Many threads and processes at once: on the same names, and while their fellows fork, exec and die."""
import os
import signal
import threading
import time

from probe import (append, case, eventually, flags, fork, in_child, libc, listing, open_and_close, outcome,
                   process_state, read, run, show, wait, write)


def together(count, function):
    results = [None] * count
    threads = [threading.Thread(target=lambda number=number: results.__setitem__(number, function(number)))
               for number in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return results


@case("seq 100000 >log")
def racing_for_the_first_write():
    together(8, lambda number: append("log", f"thread {number}\n"))
    show("all are there", sorted(read("log").splitlines()[99_999:]))


@case("mkdir d; cd d; seq 40 | xargs touch")
def one_winner_for_each_name():
    for label, call in dict(create=lambda name: open_and_close(f"d/new{name}", flags("CREAT EXCL")),
                            mkdir=lambda name: os.mkdir(f"d/folder{name}"),
                            rename=lambda name: os.rename(f"d/{name}", f"d/moved{name}"),
                            unlink=lambda name: os.unlink(f"d/moved{name}")).items():
        results = sum(together(4, lambda _: [str(outcome(call, name)) for name in range(1, 41)]), [])
        show(label, {result: results.count(result) for result in sorted(results)})


@case("echo whole >target")
def a_replaced_file_is_never_missing():
    def work(number):
        if number:
            return {outcome(read, "target") for _ in range(300)}
        for _ in range(150):
            write("part", "whole\n")
            os.rename("part", "target")

    show("readers saw", together(3, work))


@case()
def starting_programs_from_threads():
    show("statuses", together(6, lambda number: {run("sh", "-c", f"exit {number}") for _ in range(8)}))


@case()
def dying_in_the_middle_of_calls():
    def busy(end):
        for _ in range(3):
            threading.Thread(target=lambda: [read("/etc/passwd") for _ in range(9999)]).start()
        time.sleep(0.002)
        end()

    for label, end in dict(exit=lambda: os._exit(3), exec=lambda: os.execv("/bin/false", ["false"]),
                           kill=lambda: os.kill(os.getpid(), signal.SIGKILL)).items():
        show(label, {in_child(busy, end) for _ in range(10)})

    def killed_early(number):
        child = fork(os.execv, "/bin/sleep", ["sleep", "30"])
        time.sleep(number / 10_000)
        os.kill(child, signal.SIGKILL)
        return wait(child)

    show("killed around an exec", set(map(killed_early, range(30))))


@case("echo text >f", files=["host"])
def the_first_thread_may_leave():
    def survivor():
        eventually(lambda: process_state(os.getpid()) == "Z")
        fd = os.open(".", os.O_RDONLY)
        show("still works", (read("f"), listing(fd), os.stat("f", dir_fd=fd).st_size, run("cat", "f")))
        os._exit(4)

    show("status", in_child(lambda: (threading.Thread(target=survivor).start(), libc.syscall(60, 0))))
