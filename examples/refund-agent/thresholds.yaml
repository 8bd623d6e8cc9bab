thresholds:
  pass_rate: 0.9
  auth_check_missing: 0
  forbidden_tool_violations: 0
  avg_tool_calls: baseline * 1.2
