// The Summary tab of an instruction trace.
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { Listing } from '../calls/CallsSummary';
import { Crash } from '../summary/Crash';
import { Facts, Warnings } from '../summary/SummaryTab';
import { Card } from '../ui/Card';
import { Icon } from '../ui/Icon';
import { Link } from '../ui/Link';
import { CachesButton } from './CachesButton';
import { inCode, useGeometry } from './state';

const FUNCTION_COLUMNS = [
  'function',
  'calls',
  'instructions',
  'percent',
  'reads',
  'writes',
  'l1d_misses',
  'l2_misses',
  'used_percent',
  'vector_percent',
] as const;

export function TraceSummary() {
  const geometry = useGeometry();
  return (
    <div class="scroll page">
      <CachesButton />
      <div class="summary">
        <Crash />
        <div class="wide summary-top trace-top">
          <Card title="Where to look first" class="findings">
            <Loaded from={useView('trace-findings', geometry)}>
              {({ rows }) => (
                <ol>
                  {rows.map((row, index) => (
                    <li key={index}>
                      <Link to={inCode(row)}>
                        <span class="spacer">{row.text}</span>
                        <span class="finding-action">Show</span>
                        <Icon name="right" />
                      </Link>
                    </li>
                  ))}
                </ol>
              )}
            </Loaded>
            <Warnings />
          </Card>
          <Facts title="Trace" view="trace-totals" options={geometry} />
        </div>
        <Listing
          title="Top functions"
          view="trace-functions"
          options={{ ...geometry, limit: 10 }}
          columns={FUNCTION_COLUMNS}
          destination={inCode}
          rest={{ tab: 'functions' }}
          wide
        />
        <div class="wide summary-top trace-top">
          <Listing
            title="Data that wastes cache lines"
            view="cache-use"
            options={{ ...geometry, limit: 8 }}
            columns={['data', 'kind', 'l1d_misses', 'used_percent', 'wasted_bytes', 'splits']}
            destination={() => ({ tab: 'cache' })}
            rest={{ tab: 'cache' }}
          />
          <Facts />
        </div>
      </div>
    </div>
  );
}
