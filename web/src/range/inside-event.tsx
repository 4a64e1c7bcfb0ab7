// The choice of an event, or of all events of one format, to look inside.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Options } from '../api/client';
import { useView } from '../api/hooks';
import { useElement } from '../details/element';
import { useSetting } from '../state/store';
import { Dropdown } from '../ui/Choice';

const FORMAT_LIMIT = 200;

/** A choice is an event's id and its name, or 0 and a format, with a space between. */
function parse(choice: string): [id: number, name: string] {
  const space = choice.indexOf(' ');
  return [Number(choice.slice(0, space)) || 0, choice.slice(space + 1)];
}

function labelOf(choice: string): string {
  const [id, name] = parse(choice);
  return choice === '' ? 'Anywhere' : `Inside ${id ? 'this' : 'any'} ${name}`;
}

/** Returns the options `event` and `event-id`, and the control that sets them. */
export function useInsideEvent(setting: string, within: Options): [Options, VNode] {
  const [choice, setChoice] = useSetting(`${setting}.inside`, '');
  // Adding up a huge capture's events takes a moment, so it waits until someone comes near.
  const [wanted, setWanted] = useState(false);
  const formats =
    useView(wanted ? 'events' : null, { ...within, limit: FORMAT_LIMIT }).data?.rows ?? [];
  const selected = useElement().data?.rows.filter(({ kind }) => kind === 'event') ?? [];
  const choices = new Set([
    '',
    ...selected.map(({ id, name }) => `${id} ${name}`),
    ...formats.map(({ format }) => `0 ${format}`),
    choice,
  ]);
  const [id, name] = parse(choice);
  return [
    id ? { 'event-id': id } : { event: name },
    <Dropdown
      key="inside"
      label="Only inside an event"
      options={[...choices].map((value) => ({ value, label: labelOf(value) }))}
      value={choice}
      onApproach={() => setWanted(true)}
      onChange={(to) => setChoice(to)}
    />,
  ];
}
