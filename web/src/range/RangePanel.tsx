import { Empty } from '../ui/Notice';

export function RangePanel() {
  return <Empty title="Range Details" />;
}
