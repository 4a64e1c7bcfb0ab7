#include "server/peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

/* Asks sock_diag(7) for the one socket that has these addresses. */
static bool describe_socket(const struct sockaddr_in *local, const struct sockaddr_in *remote,
                            struct inet_diag_msg *description)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = AF_INET,
                  .sdiag_protocol = IPPROTO_TCP,
                  .id = {.idiag_sport = local->sin_port,
                         .idiag_dport = remote->sin_port,
                         .idiag_src = {local->sin_addr.s_addr},
                         .idiag_dst = {remote->sin_addr.s_addr},
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg description;
            struct nlmsgerr failure;
        };
    } answer = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return false;
    bool answered = send(kernel, &request, sizeof request, 0) > 0 &&
                    recv(kernel, &answer, sizeof answer, 0) > 0;
    int cause = answered ? -answer.failure.error : errno;
    close(kernel);
    errno = cause;
    *description = answer.description;
    return answered && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}

bool peer_find_user(int connection, uid_t *uid)
{
    struct sockaddr_in server = {0}, client = {0};
    struct inet_diag_msg description;
    if (getsockname(connection, (struct sockaddr *)&server, &(socklen_t){sizeof server}) != 0 ||
        getpeername(connection, (struct sockaddr *)&client, &(socklen_t){sizeof client}) != 0 ||
        !describe_socket(&client, &server, &description))
        return false;
    /* A closed socket has no inode, and reads as root's. Where there is no such connection, the
     * kernel describes whichever socket listens on the client's port. */
    errno = ENOTCONN;
    *uid = description.idiag_uid;
    return description.idiag_inode != 0 && description.idiag_state != TCP_LISTEN;
}
