/* The classes behind Tracy's lockables. SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_TRACY_LOCK_HPP
#define TICKSCOPE_TRACY_LOCK_HPP

#include "TracyScoped.hpp"

#ifdef TRACY_ENABLE

namespace tracy
{

/* For a title that reports the steps of a lock of its own. */
class LockableCtx
{
  public:
    LockableCtx(const SourceLocationData *site) : lock_{site->function, 0, {}}
    {
    }
    LockableCtx(const LockableCtx &) = delete;
    LockableCtx &operator=(const LockableCtx &) = delete;

    bool BeforeLock()
    {
        tickscope_tracy_before_lock(&lock_);
        return true;
    }
    void AfterLock()
    {
        tickscope_tracy_after_lock();
    }
    void AfterTryLock(bool acquired)
    {
        tickscope_tracy_after_try_lock(&lock_, acquired);
    }
    void AfterUnlock()
    {
        tickscope_tracy_after_unlock(&lock_);
    }
    void Mark(const SourceLocationData *)
    {
    }
    void CustomName(const char *name, size_t size_bytes)
    {
        tickscope_tracy_copy(lock_.custom_name, sizeof lock_.custom_name, name, size_bytes);
    }

  protected:
    /* An event for as long as it lives. */
    struct Wait {
        uint64_t scope;
        ~Wait()
        {
            if (scope)
                tickscope_scope_end(&scope);
        }
    };

    TickscopeTracyLock lock_;
};

/* Readers count as users too, so a reader that joins others has a wait of next to no length. */
class SharedLockableCtx : public LockableCtx
{
  public:
    using LockableCtx::LockableCtx;

    bool BeforeLockShared()
    {
        return BeforeLock();
    }
    void AfterLockShared()
    {
        AfterLock();
    }
    void AfterTryLockShared(bool acquired)
    {
        AfterTryLock(acquired);
    }
    void AfterUnlockShared()
    {
        AfterUnlock();
    }
};

/* While a capture runs, it tries the mutex first, so that only a true wait is an event. */
template <class Mutex> class Lockable : protected LockableCtx
{
  public:
    Lockable(const SourceLocationData *site) : LockableCtx(site)
    {
    }
    using LockableCtx::CustomName;
    using LockableCtx::Mark;

    void lock()
    {
        bool records = tickscope_may_record();
        if (records && try_if_able(mutex_, 0))
            return;
        Wait wait{records ? tickscope_tracy_begin_wait(&lock_) : 0};
        mutex_.lock();
    }
    bool try_lock()
    {
        return mutex_.try_lock();
    }
    void unlock()
    {
        mutex_.unlock();
    }

  protected:
    Mutex mutex_;

  private:
    template <class Able> static auto try_if_able(Able &mutex, int) -> decltype(!!mutex.try_lock())
    {
        return mutex.try_lock();
    }
    static bool try_if_able(Mutex &, long)
    {
        return false;
    }
};

template <class Mutex> class SharedLockable : public Lockable<Mutex>
{
  public:
    SharedLockable(const SourceLocationData *site) : Lockable<Mutex>(site)
    {
    }

    void lock_shared()
    {
        bool records = tickscope_may_record();
        if (records && try_lock_shared())
            return;
        typename Lockable<Mutex>::Wait wait{records ? tickscope_tracy_begin_wait(&this->lock_) : 0};
        this->mutex_.lock_shared();
    }
    bool try_lock_shared()
    {
        return this->mutex_.try_lock_shared();
    }
    void unlock_shared()
    {
        this->mutex_.unlock_shared();
    }
};

} // namespace tracy

#endif
#endif
