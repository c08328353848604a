"""The one pipeline that every likelihood fit goes through: maximise, settle the maximum, then limits and tests."""
