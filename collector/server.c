#include "collector/server.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "collector/system.h"
#include "core/base/array.h"

enum {
    MAX_CLIENTS = 512,
    FEW_CLIENTS = 8,          /* when descriptors run short */
    MAX_REQUEST = 32 << 10,   /* bytes in any packet but a record */
    MAX_BUFFERED = 256 << 20, /* bytes of unfinished packets, over all clients */
    ACCEPTS_A_TURN = 32,      /* so that ended processes are seen to under a flood */
};

static const struct timeval patience = {.tv_sec = 10}, breather = {.tv_usec = 50000};

struct client {
    struct ptick_server *server;
    struct client *prev, *next;
    int descriptor;
    struct event *event;
    struct ptick_text input;
    struct ptick_message message;
    size_t wanted; /* bytes: the header, then the whole packet */
    size_t sent;   /* of the reply */
    bool asking;   /* its CONTROL packet is whole, and not answered yet */
};

struct ptick_server {
    struct event_base *base;
    int listener;
    struct event *arrival, *retry;
    ptick_message_fn *handler;
    void *context;
    struct client *clients; /* oldest first */
    size_t client_count, buffered;
};

static void release_input(struct client *client) {
    for (int i = 0; i < PTICK_MESSAGE_DESCRIPTORS; i++) {
        if (client->message.descriptors[i] >= 0)
            close(client->message.descriptors[i]);
        client->message.descriptors[i] = -1;
    }
    client->server->buffered -= client->input.length;
    ptick_text_fini(&client->input);
}

static void drop(struct ptick_server *server, struct client *client) {
    release_input(client);
    ptick_text_fini(&client->message.reply);
    if (client->event)
        event_free(client->event);
    close(client->descriptor);
    DL_DELETE(server->clients, client);
    server->client_count--;
    ptick_free(client);
}

static void keep_descriptor(struct ptick_message *message, int descriptor) {
    for (int i = 0; i < PTICK_MESSAGE_DESCRIPTORS; i++) {
        if (message->descriptors[i] < 0) {
            message->descriptors[i] = descriptor;
            return;
        }
    }
    close(descriptor);
}

/* Read some of what is wanted. -EAGAIN if nothing has come. */
static int receive(struct client *client) {
    char block[65536];
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(PTICK_MESSAGE_DESCRIPTORS * sizeof(int))];
    } control;
    struct iovec vector = {block, PTICK_MIN(sizeof(block), client->wanted - client->input.length)};
    struct msghdr received = {.msg_iov = &vector,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control)};
    ssize_t length = recvmsg(client->descriptor, &received, MSG_CMSG_CLOEXEC);
    if (length <= 0)
        return length < 0 ? -errno : -ECONNRESET;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&received);
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
        const int *descriptors = (const int *)(void *)CMSG_DATA(rights);
        for (size_t i = 0; i < (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++)
            keep_descriptor(&client->message, descriptors[i]);
    }
    ptick_text_add(&client->input, block, (size_t)length);
    client->server->buffered += (size_t)length;
    return 0;
}

static int read_header(struct client *client) {
    struct ptick_packet *packet = &client->message.packet;
    int err = ptick_packet_read_header(client->input.data, packet);
    if (err < 0)
        return err;
    size_t limit = packet->type == PTICK_PACKET_RECORD ? MAX_BUFFERED / 2 : MAX_REQUEST;
    if (packet->length == 0 || packet->length > limit)
        return -EMSGSIZE;
    client->wanted += packet->length;
    return 0;
}

static int read_packet(struct client *client) {
    while (client->input.length < client->wanted) {
        int err = receive(client);
        if (err == 0 && client->input.length == PTICK_PACKET_HEADER_SIZE)
            err = read_header(client);
        /* A few clients that each send most of a huge record could use up MAX_BUFFERED. Only those
         * with more than their share are dropped then, so ordinary processes still get through. */
        if (err == 0 && client->server->buffered > MAX_BUFFERED &&
            client->input.length > MAX_BUFFERED / MAX_CLIENTS)
            err = -ENOBUFS;
        if (err < 0)
            return err;
    }
    client->message.payload = client->input.data + PTICK_PACKET_HEADER_SIZE;
    return ptick_packet_check(&client->message.packet, client->message.payload);
}

static void deliver(struct client *client) {
    struct pollfd hangup = {client->descriptor};
    client->message.sender_left = poll(&hangup, 1, 0) > 0;
    client->server->handler(&client->message, client->server->context);
    release_input(client);
}

/* A record that is turned away is lost to this collector, so the handler must hear of it. */
static void report_refusal(struct client *client, int err) {
    bool has_header = client->wanted > PTICK_PACKET_HEADER_SIZE || err != -EBADMSG;
    if (!has_header || client->message.packet.type != PTICK_PACKET_RECORD)
        return;
    client->message.refusal = err == -EPROTONOSUPPORT ? "it is in a newer format"
                              : err == -EMSGSIZE      ? "it is empty, or larger than 128 MiB"
                              : err == -ENOBUFS       ? "too many large ones came at once"
                              : err == -EBADMSG       ? "its checksum is wrong"
                                                      : NULL;
    if (client->message.refusal)
        deliver(client);
}

static int write_reply(struct client *client) {
    const struct ptick_text *reply = &client->message.reply;
    while (client->sent < reply->length) {
        ssize_t length = send(client->descriptor, reply->data + client->sent,
                              reply->length - client->sent, MSG_NOSIGNAL);
        if (length < 0)
            return -errno;
        client->sent += (size_t)length;
    }
    return 0;
}

static void on_client(evutil_socket_t descriptor, short what, void *context);

static void wait_for(struct client *client, short what) {
    if (client->event)
        event_free(client->event);
    client->event = event_new(client->server->base, client->descriptor, what, on_client, client);
    event_add(client->event, &patience);
}

/* Take the client as far as it will go now. An `overdue` one has to move, or it is dropped. */
static void serve(struct ptick_server *server, struct client *client, bool overdue) {
    size_t progress = client->input.length + client->sent;
    int err = 0;
    if (client->asking)
        return;
    if (client->message.reply.length == 0 && (err = read_packet(client)) == 0) {
        client->asking = client->message.packet.type == PTICK_PACKET_CONTROL;
        if (client->asking) {
            wait_for(client, EV_WRITE);
            return;
        }
        deliver(client);
    }
    if (err < 0)
        report_refusal(client, err);
    else
        err = write_reply(client);
    if (err != -EAGAIN || (overdue && progress == client->input.length + client->sent))
        drop(server, client);
    else
        wait_for(client, client->message.reply.length ? EV_WRITE : EV_READ);
}

static void on_client(evutil_socket_t descriptor, short what, void *context) {
    (void)descriptor;
    struct client *client = context;
    if (client->asking) {
        deliver(client);
        client->asking = false;
        if (client->message.reply.length == 0) {
            drop(client->server, client);
            return;
        }
    }
    serve(client->server, client, what & EV_TIMEOUT);
}

/* Give the oldest client a last turn, and drop it if its packet is still not whole. One that awaits
 * our answer is not to blame, and stays. False if all do. */
static bool make_room(struct ptick_server *server) {
    struct client *client;
    DL_SEARCH_SCALAR(server->clients, client, asking, false);
    if (!client)
        return false;
    size_t before = server->client_count;
    shutdown(client->descriptor, SHUT_RD); /* so that no later send succeeds and goes unread */
    serve(server, client, false);
    if (server->client_count == before && !client->asking)
        drop(server, client);
    return true;
}

/* A process sends one packet at a time, so only its latest connection can have news. */
static void serve_process(struct ptick_server *server, pid_t pid) {
    struct client *client, *latest = NULL;
    DL_FOREACH(server->clients, client) {
        if (client->message.peer.pid == pid)
            latest = client;
    }
    if (latest)
        serve(server, latest, false);
}

static void admit(struct ptick_server *server, int descriptor) {
    struct ptick_peer peer;
    size_t room = ptick_descriptor_is_scarce(descriptor) ? FEW_CLIENTS : MAX_CLIENTS;
    if (ptick_socket_peer(descriptor, &peer) < 0 ||
        (server->client_count >= room && !make_room(server))) {
        close(descriptor);
        return;
    }
    serve_process(server, peer.pid);
    struct client *client = ptick_alloc(sizeof(*client));
    *client = (struct client){.server = server,
                              .descriptor = descriptor,
                              .message = {.peer = peer, .descriptors = {-1, -1}},
                              .wanted = PTICK_PACKET_HEADER_SIZE};
    DL_APPEND(server->clients, client);
    server->client_count++;
    serve(server, client, false);
}

static void accept_clients(struct ptick_server *server, int most) {
    for (int i = 0; i < most; i++) {
        int descriptor = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor >= 0) {
            admit(server, descriptor);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED && !(errno == EMFILE && make_room(server))) {
            /* The listener stays readable, and would keep the loop spinning. */
            event_del(server->arrival);
            event_add(server->retry, &breather);
            return;
        }
    }
}

static void on_arrival(evutil_socket_t descriptor, short what, void *context) {
    (void)descriptor;
    struct ptick_server *server = context;
    if (what & EV_TIMEOUT)
        event_add(server->arrival, NULL);
    accept_clients(server, ACCEPTS_A_TURN);
}

struct ptick_server *ptick_server_create(struct event_base *base, int listener,
                                         ptick_message_fn *handler, void *context) {
    struct ptick_server *server = ptick_alloc(sizeof(*server));
    *server = (struct ptick_server){
        .base = base, .listener = listener, .handler = handler, .context = context};
    server->arrival = event_new(base, listener, EV_READ | EV_PERSIST, on_arrival, server);
    server->retry = evtimer_new(base, on_arrival, server);
    event_add(server->arrival, NULL);
    return server;
}

void ptick_server_destroy(struct ptick_server *server) {
    struct client *client, *next;
    DL_FOREACH_SAFE(server->clients, client, next) {
        drop(server, client);
    }
    event_free(server->retry);
    event_free(server->arrival);
    ptick_free(server);
}

void ptick_server_catch_up(struct ptick_server *server, pid_t pid) {
    accept_clients(server, SOMAXCONN + 1);
    serve_process(server, pid);
}

void ptick_server_catch_up_all(struct ptick_server *server) {
    accept_clients(server, SOMAXCONN + 1);
    struct client *client, *next;
    DL_FOREACH_SAFE(server->clients, client, next) {
        serve(server, client, false);
    }
}
