import { Empty } from '../ui/Notice';

export function ElementDetails() {
  return <Empty title="Element Details" />;
}
