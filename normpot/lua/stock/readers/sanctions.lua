-- Reads the graduated sanctions that several levels have. See `engines/grid/sanctions.py`.

local MARK = 'GraduatedSanctionsMarking'

return function(reader)
  reader:order('zap', 'hitBeam', 'zapHit')
  reader:players('frozen', 'Avatar', function(body)
    return body._freezeCounter == 0 and not body:isMovementAllowed() and -1 or body._freezeCounter
  end)
  reader:players('leaving', 'Avatar', function(body) return body._removalCounter end)
  reader:players('disarmed', 'Zapper', function(zapper) return zapper._noZappingCounter end)
  reader:players('level', MARK, function(mark) return mark._level end)
  reader:players('marked_for', MARK, function(mark) return mark._timeSinceNotInitial end)
  reader:players('mark', MARK, function(mark)
    return tonumber(mark.gameObject:getState():match('%d+$')) or 0
  end)
  reader:players('mark_cell', MARK, function(mark)
    return reader.cellOf(mark.gameObject, mark.gameObject:getPosition()) - 1
  end)
end
