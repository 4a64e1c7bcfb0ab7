"""Writes the header that sorts the vkCmd functions of Vulkan's registry for actions.h.

    list_commands.py vk.xml registry.h
"""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

# passes.c and commands.c follow the first of these. Titles put the rest between the halves of a
# suspended pass, although the registry calls them actions.
NOT_WORK = re.compile("BeginRender|EndRender|ExecuteCommands|Label|Marker|Checkpoint|Timestamp|"
                      "BeginQuery|EndQuery|ConditionalRendering")
WORDS_IN_REGISTERS = 5


def count_words(command: ElementTree.Element) -> int:
    """How many words follow the command buffer; 0 unless the command is an action for actions.h."""
    name = command.findtext("proto/name") or ""
    parameters = [parameter for parameter in command.iterfind("param")
                  if "vulkan" in parameter.get("api", "vulkan").split(",")]
    sets_state = re.match("vkCmd(Set(?!Event)|Bind|Push)", name)
    tasks = command.get("tasks", "state" if sets_state else "action")  # older registries have none
    is_action = ("action" in tasks or "synchronization" in tasks) and not NOT_WORK.search(name)
    is_outside = "inside" not in (command.get("renderpass"), command.get("videocoding"))
    takes_words = command.findtext("proto/type") == "void" and not any(
        parameter.findtext("type") == "float" for parameter in parameters)
    if not (is_action and is_outside and takes_words):
        return 0
    return max(len(parameters) - 1, WORDS_IN_REGISTERS)


def main(registry: str, header: str) -> None:
    words: dict[str, int] = {}
    for command in ElementTree.parse(registry).iterfind("commands/command"):
        name = command.get("name") or command.findtext("proto/name") or ""
        if name.startswith("vkCmd"):
            alias = command.get("alias")
            words[name[2:]] = words[alias[2:]] if alias else count_words(command)
    lines = ["/* Made by list_commands.py. */", "#pragma once"]
    for count in sorted(set(words.values()) - {0}):
        lines.append(f"#define WORDS_{count}(type) "
                     + ", ".join(f"type word{index}" for index in range(count)))
    lines.append("#define ACTIONS(X) " + " ".join(
        f"X({name}, {count})" for name, count in words.items()
        if count and not words.get(name.removesuffix("KHR") if name.endswith("KHR") else "")))
    lines.append("#define REGISTERED_COMMANDS " + ", ".join(f'"vk{name}"' for name in words))
    Path(header).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
