/* Takes a title's word that it is in scope, where the kernel reports no births: by the time that
 * /proc is asked, a short process is gone, and a daemon has left its parent. */
#pragma once

#include "record/events/listener.h"
#include "record/model/registry.h"

/* For a sender that the registry does not know. Returns it as registry_claim_process does. */
Process *title_adopt(Session *session, const TitleConnection *connection);
