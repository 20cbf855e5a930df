"""Statuses, signals, process groups and the calls that name another process."""
import ctypes
import mmap
import os
import resource
import select
import signal
import time

from probe import (attempt, buffer, case, eventually, fork, in_child, process_state, read, run, show, syscall,
                   wait, wait_until_blocked, write)


@case()
def statuses():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    show("exits", [in_child(os._exit, code) for code in (0, 1, 125, 255)])
    for name in "HUP", "ABRT", "KILL", "TERM", "TRAP", "SYS", "RTMIN":
        show(name, run("bash", "-c", f"kill -{name} $$"))
    show("a real fault", in_child(ctypes.string_at, 8))
    run("env", "--default-signal", "bash", "-c", 'yes | head -n 1; echo "${PIPESTATUS[*]}"')
    show("timeout", run("timeout", "0.05", "sleep", "20"))


@case(in_container=True)
def no_spurious_interruptions():
    show("status", run("signal-storm"))
    run("dash", "-c", """
        wrong=0
        for round in $(seq 150); do
            true & true &
            for try in 1 2 3 4 5 6; do test -d /usr -a -r /etc/passwd || wrong=$((wrong + 1)); done
        done
        wait
        echo "wrong answers while children exit: $wrong" """)


@case()
def only_handled_signals_end_a_wait():
    """A tracer hears even of ignored signals, and that alone would make epoll_wait fail."""
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    signal.signal(signal.SIGUSR2, lambda *_: None)
    for number in signal.SIGUSR1, signal.SIGCHLD, signal.SIGWINCH, signal.SIGUSR2:
        (reader, writer), poller = os.pipe(), select.epoll()
        poller.register(reader, select.EPOLLIN)
        child = fork(attempt, number.name, syscall, "epoll_wait", poller.fileno(), buffer(12), 1, 20_000)
        wait_until_blocked(child)
        os.kill(child, number)
        wait_until_blocked(child)
        os.write(writer, b"x")
        wait(child)


@case()
def stop_and_continue():
    child = fork(time.sleep, 30)
    for number in signal.SIGSTOP, signal.SIGSTOP:
        os.kill(child, number)
        show("stopped by", os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]))
        show("state", process_state(child))
        os.kill(child, signal.SIGCONT)
        show("continued", os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]))
    os.kill(child, signal.SIGSTOP)
    os.waitpid(child, os.WUNTRACED)
    os.kill(child, signal.SIGKILL)
    show("killed while stopped", wait(child))


@case()
def the_sender_is_known():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    me = os.getpid()
    for name, send in dict(kill=lambda: os.kill(me, signal.SIGUSR1),
                           tgkill=lambda: syscall("tgkill", me, me, signal.SIGUSR1),
                           pidfd=lambda: signal.pidfd_send_signal(os.pidfd_open(me), signal.SIGUSR1)).items():
        child = fork(send)
        info = signal.sigtimedwait([signal.SIGUSR1], 20)
        show(name, (info.si_code, info.si_pid == child, info.si_uid == os.getuid(), wait(child)))
    attempt("no such signal", os.kill, me, 99)


@case()
def groups_and_sessions():
    leader, member, outsider = (fork(time.sleep, 30) for _ in range(3))
    os.setpgid(leader, leader)
    os.setpgid(member, leader)
    show("groups", [os.getpgid(pid) == leader for pid in (leader, member, outsider)])
    show("one session", os.getsid(leader) == os.getsid(0))
    os.killpg(leader, signal.SIGTERM)
    show("the group ends", (wait(leader), wait(member), os.waitpid(outsider, os.WNOHANG)))
    attempt("an empty group", os.killpg, leader, 0)
    attempt("joining it", os.setpgid, outsider, leader)
    os.kill(outsider, signal.SIGKILL)
    eventually(lambda: process_state(outsider) == "Z")
    attempt("a zombie", os.kill, outsider, 0)
    wait(outsider)
    attempt("reaped", os.kill, outsider, 0)

    def own_session():
        os.setsid()
        attempt("a second setsid", os.setsid)
        os.kill(0, signal.SIGUSR1)
        time.sleep(20)

    show("signal to its own group", in_child(own_session))


@case()
def settings_of_a_child():
    child = fork(time.sleep, 30)
    os.setpriority(os.PRIO_PROCESS, child, 19)
    resource.prlimit(child, resource.RLIMIT_NOFILE, (50, 60))
    os.sched_setaffinity(child, [min(os.sched_getaffinity(0))])
    show("set", (os.getpriority(os.PRIO_PROCESS, child), resource.prlimit(child, resource.RLIMIT_NOFILE),
                 len(os.sched_getaffinity(child))))
    pidfd = os.pidfd_open(child)
    signal.pidfd_send_signal(pidfd, signal.SIGTERM)
    show("through a pidfd", os.waitid(os.P_PIDFD, pidfd, os.WEXITED).si_status)


@case()
def affinity_is_never_narrowed():
    allowed = os.sched_getaffinity(0)
    for _ in range(200):
        read("/etc/passwd")
    run("nproc")
    show("as at the start", os.sched_getaffinity(0) == allowed)


@case()
def the_oldest_process_has_its_turn_among_busy_ones():
    """Each signal is a stop for the tracer. The oldest asks for few, and the others go on until it is done."""
    done = mmap.mmap(-1, 1)
    start, gate = os.pipe()
    signal.signal(signal.SIGUSR1, lambda *_: None)

    def take_signals(most):
        os.close(gate)
        os.read(start, 1)
        for _ in range(most):
            if done[0]:
                return
            signal.raise_signal(signal.SIGUSR1)
        done[0] = 1
        os._exit(1)

    children = [fork(take_signals, most) for most in [200] + [40000] * 64]
    os.close(gate)
    show("finished", [index for index, child in enumerate(children) if wait(child)])


@case()
def daemons_outlive_their_parents():
    reader, writer = os.pipe()

    def daemon(parent):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        show("adopted", eventually(lambda: os.getppid() != parent))
        write("log", "written by the daemon\n")
        run("cat", "log")
        os.write(writer, b"%d" % os.getpid())
        show("asked to end", signal.sigwait([signal.SIGTERM]))

    in_child(lambda: (os.setsid(), fork(daemon, os.getpid())))
    os.close(writer)
    pid = int(os.read(reader, 20))
    attempt("not our child", os.waitpid, pid, os.WNOHANG)
    os.kill(pid, signal.SIGTERM)
    show("ended", os.read(reader, 1))
