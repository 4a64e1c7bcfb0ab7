import { Empty } from '../ui/Notice';

export function Timeline() {
  return <Empty title="Timeline" />;
}
