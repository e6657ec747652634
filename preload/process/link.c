/* The collector may be absent, stopped, overrun or an impostor, and the program must run all the
 * same, at nearly its own speed.
 *
 * Invariants:
 * - No call blocks. All waiting is in wait_for, which gives up after PATIENCE_NS in all. A forked
 *   child inherits what has been used of that.
 * - A process that gives up leaves a mark beside the socket. While that is there the others hardly
 *   wait, so a thousand short processes do not lose a second each.
 * - A connection lasts for one packet, within one cold section, so the program keeps all of its
 *   descriptors. HELLO is not answered: starting never waits for the collector to run.
 * - Nothing is sent to a peer that check_peer has not passed, and no send raises SIGPIPE. */
#include "preload/process/link.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/arena/orders.h"
#include "core/arena/protocol.h"
#include "core/arena/snapshot.h"
#include "core/base/invariant.h"
#include "core/profile/packet.h"
#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/process/errands.h"
#include "preload/process/identity.h"
#include "preload/process/setups.h"
#include "preload/support/cold.h"
#include "preload/support/newer_libc.h"

#define PATIENCE_NS 800000000
#define GLANCE_NS 5000000 /* for an answer, before we look for the mark */
#define RETRY_NS 500000   /* between attempts to join a full queue */
#define HELLO_RETRIES 20

static struct link {
    char path[PATH_MAX]; /* empty for none */
    bool named;          /* by the user, or by ptick run */
    bool is_cut_off; /* a visitor has handed the arena over, and found the socket out of reach */
    uid_t user, collector_user;
    int collector_pid;
    struct stat root; /* our "/" at the first HELLO; zero before that */
    uint64_t waited_ns;
} link_state, home; /* the second is what to go back to when `ptick attach` leaves */

static void set_path(const char *path) {
    snprintf(link_state.path, sizeof link_state.path, "%s", path);
    snprintf(ptick_presence.socket, sizeof ptick_presence.socket, "%.*s",
             PTICK_SOCKET_NAME_SIZE - 1, path);
}

void ptick_link_start(void) {
    const char *named = ptick_config.settings.socket;
    link_state.named = named;
    link_state.user = (uid_t)PTICK_SYSCALL(SYS_geteuid);
    char *path = named ? ptick_identity_absolute(named)
                       : ptick_default_socket(ptick_environment_find(environ, "XDG_RUNTIME_DIR"),
                                              link_state.user);
    set_path(path);
    ptick_free(path);
}

/* Under Yama, only an ancestor may trace a process unless that names another. A standing collector
 * is none, and needs it for --why and to change hooks; so does the visitor that any collector
 * forks. */
static void note_collector(void) {
    ptick_presence.collector_pid = (uint32_t)link_state.collector_pid;
    if (link_state.collector_pid && !ptick_config.is_attached)
        PTICK_SYSCALL(SYS_prctl, PR_SET_PTRACER, link_state.collector_pid);
    if (!link_state.root.st_ino)
        PTICK_SYSCALL(SYS_newfstatat, AT_FDCWD, "/", &link_state.root, 0);
}

void ptick_link_adopt(const char *variables, bool for_good) {
    ptick_strings list = ptick_variables_split(variables);
    const char *pid = ptick_environment_find(list.items, PTICK_COLLECTOR_VARIABLE);
    const char *path = ptick_environment_find(list.items, "PTICK_SOCKET");
    if (ptick_presence.tenure == PTICK_PRELOADED)
        home = link_state;
    link_state.named |= !for_good;
    link_state.is_cut_off = ptick_environment_find(list.items, PTICK_CUT_OFF_VARIABLE);
    link_state.user = (uid_t)PTICK_SYSCALL(SYS_geteuid);
    link_state.collector_pid = pid ? (int)strtol(pid, NULL, 10) : 0;
    link_state.waited_ns = 0;
    set_path(path ? path : "");
    note_collector();
    ptick_strings_fini(&list);
}

void ptick_link_return_home(void) {
    link_state = home;
    set_path(home.path);
    ptick_presence.collector_pid = 0;
}

const char *ptick_link_named_socket(void) {
    return link_state.named ? link_state.path : NULL;
}

/* Open the file that is named as the socket plus `suffix`. */
static long open_beside(const char *suffix, int flags) {
    char *path = ptick_format("%s%s", link_state.path, suffix);
    long file = PTICK_SYSCALL(SYS_openat, AT_FDCWD, path,
                              flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    ptick_free(path);
    return file;
}

static bool has_mark(const char *suffix) {
    char *mark = ptick_format("%s%s", link_state.path, suffix);
    bool found = !PTICK_SYSCALL(SYS_faccessat, AT_FDCWD, mark, F_OK);
    ptick_free(mark);
    return found;
}

bool ptick_link_was_resumed(void) {
    return has_mark(PTICK_RESUMED_SUFFIX);
}

static void leave_stalled_mark(void) {
    long file = open_beside(PTICK_STALLED_SUFFIX, O_WRONLY | O_CREAT | O_EXCL);
    if (file >= 0)
        PTICK_SYSCALL(SYS_close, file);
}

/* The folder may be open to others, who must not get to choose what is hooked. */
char *ptick_link_read_orders(void) {
    long file = open_beside(PTICK_ORDERS_SUFFIX, O_RDONLY);
    if (file < 0)
        return NULL;
    struct stat status = {0};
    char *orders = NULL;
    if (!PTICK_SYSCALL(SYS_fstat, file, &status) && S_ISREG(status.st_mode) &&
        (!status.st_uid || status.st_uid == link_state.collector_user)) {
        size_t size = PTICK_MIN((size_t)status.st_size, (size_t)PTICK_ORDERS_SIZE);
        orders = ptick_alloc(size + 1);
        PTICK_SYSCALL(SYS_read, file, orders, size);
    }
    PTICK_SYSCALL(SYS_close, file);
    return orders;
}

/* Wait a little for `events`, or with none just wait. False once our patience has run out. */
static bool wait_for(int connection, short events) {
    if (link_state.waited_ns >= PATIENCE_NS)
        return false;
    struct pollfd poll = {events ? connection : -1, events};
    uint64_t before = ptick_clock_monotonic_ns();
    struct timespec timeout = {0, events ? GLANCE_NS : RETRY_NS};
    long ready = PTICK_SYSCALL(SYS_ppoll, &poll, 1, &timeout, NULL, 8);
    link_state.waited_ns += ptick_clock_monotonic_ns() - before;
    if (ready > 0)
        return true;
    if (has_mark(PTICK_STALLED_SUFFIX))
        return false;
    if (link_state.waited_ns >= PATIENCE_NS)
        leave_stalled_mark();
    return true;
}

static int connect_to(int connection, const char *path) {
    struct sockaddr_un address = {AF_UNIX};
    long folder = -1;
    if (strlen(path) < sizeof address.sun_path) {
        memcpy(address.sun_path, path, strlen(path));
    } else { /* too long for an address, so name its folder by a descriptor */
        const char *name = strrchr(path, '/');
        char *parent = ptick_strndup(path, (size_t)(name - path));
        folder = PTICK_SYSCALL(SYS_openat, AT_FDCWD, parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        ptick_free(parent);
        if (folder < 0)
            return (int)folder;
        snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%ld%s", folder, name);
    }
    long error;
    do
        error = PTICK_SYSCALL(SYS_connect, connection, &address, sizeof address);
    while (error == -EAGAIN && wait_for(connection, 0));
    if (folder >= 0)
        PTICK_SYSCALL(SYS_close, folder);
    return error == -EAGAIN ? -ETIMEDOUT : (int)error;
}

/* Anyone can make the default socket's folder under /tmp before we do. So the peer must be our own
 * user or root, unless we are root and were told to use this socket. */
static int check_peer(int connection, int *pid) {
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    long error = PTICK_SYSCALL(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    *pid = peer.pid;
    link_state.collector_user = peer.uid;
    bool trusted =
        peer.uid == link_state.user || !peer.uid || (link_state.named && !link_state.user);
    return error ? (int)error : trusted ? 0 : -EPERM;
}

int ptick_link_connect(void) {
    PTICK_ASSERT(ptick_this_recorder == PTICK_INSIDE_PTICK);
    if (link_state.is_cut_off)
        return -EACCES;
    long error = PTICK_SYSCALL(SYS_faccessat, AT_FDCWD, link_state.path, F_OK);
    if (error == -ENOENT) /* the usual case, and far cheaper than making a socket */
        return -ENOENT;
    int connection =
        (int)PTICK_SYSCALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0)
        return connection;
    int pid = 0;
    if ((error = connect_to(connection, link_state.path)) ||
        (error = check_peer(connection, &pid))) {
        PTICK_SYSCALL(SYS_close, connection);
        return (int)error;
    }
    link_state.collector_pid = pid;
    return connection;
}

static int send_hello(int connection, int arena) {
    PTICK_ASSERT(connection >= 0 && ptick_image->pid);
    struct ptick_hello hello = {ptick_image->id, PTICK_ARENA_LAYOUT};
    strncpy(hello.program, ptick_identity.program, sizeof hello.program - 1);
    int descriptors[2], count = 0, self = (int)PTICK_SYSCALL(SYS_pidfd_open, ptick_image->pid, 0);
    if (arena >= 0) {
        descriptors[count++] = arena;
        hello.descriptors |= PTICK_HELLO_HAS_ARENA;
    }
    if (self >= 0) {
        descriptors[count++] = self;
        hello.descriptors |= PTICK_HELLO_HAS_PIDFD;
    }
    struct ptick_text packet = {0};
    ptick_packet_write(&packet, PTICK_PACKET_HELLO, ptick_image->session, &hello, sizeof hello);

    size_t size = (size_t)count * sizeof(int);
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof descriptors)];
    } control = {{CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), descriptors, size);
    struct msghdr message = {.msg_iov = &(struct iovec){packet.data, packet.length},
                             .msg_iovlen = 1,
                             .msg_control = count ? &control : NULL,
                             .msg_controllen = count ? CMSG_SPACE(size) : 0};
    long sent = PTICK_SYSCALL(SYS_sendmsg, connection, &message, MSG_NOSIGNAL);
    if (self >= 0)
        PTICK_SYSCALL(SYS_close, self);
    note_collector();
    ptick_text_fini(&packet);
    return sent < 0 ? (int)sent : 0;
}

/* A crowded collector hangs up on those that have said nothing yet, as when we were preempted. */
int ptick_link_hello(int connection, int arena) {
    int error = send_hello(connection, arena);
    for (int i = 0; error == -EPIPE && i < HELLO_RETRIES && wait_for(connection, 0); i++) {
        int another = ptick_link_connect();
        if (another < 0)
            break;
        error = send_hello(another, arena);
        PTICK_SYSCALL(SYS_close, another);
    }
    return error;
}

int ptick_link_deliver(int connection, const struct ptick_text *packet) {
    for (size_t done = 0; done < packet->length;) {
        long sent = PTICK_SYSCALL(SYS_sendto, connection, packet->data + done,
                                  packet->length - done, MSG_NOSIGNAL, NULL, 0);
        if (sent >= 0)
            done += (size_t)sent;
        else if (sent != -EAGAIN)
            return (int)sent;
        else if (!wait_for(connection, POLLOUT))
            return -ETIMEDOUT;
    }
    char answer = 0;
    long received;
    while ((received = PTICK_SYSCALL(SYS_read, connection, &answer, 1)) == -EAGAIN)
        if (!wait_for(connection, POLLIN))
            return -ETIMEDOUT;
    return received < 0 ? (int)received : answer == PTICK_PACKET_ACK ? 0 : -ECONNRESET;
}

/* A collector outside our pid namespace has no pid here, and gets the benefit of the doubt. */
bool ptick_link_collector_lives(void) {
    if (!link_state.root.st_ino)
        return false;
    return !link_state.collector_pid ||
           PTICK_SYSCALL(SYS_kill, link_state.collector_pid, 0) != -ESRCH;
}

bool ptick_link_is_cut_off(int error) {
    struct stat root = {0};
    if (error != -ENOENT)
        return error == -EACCES || error == -EPERM || error == -EMFILE || error == -ENFILE;
    PTICK_SYSCALL(SYS_newfstatat, AT_FDCWD, "/", &root, 0);
    return root.st_dev != link_state.root.st_dev || root.st_ino != link_state.root.st_ino;
}
