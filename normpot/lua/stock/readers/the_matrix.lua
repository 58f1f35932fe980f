local BEAM = 'GameInteractionZapper'

local function readGames(reader, matrix)
  local function whilePlaying(name, read)
    reader:players(name, BEAM, function(beam)
      return beam._framesTillScheduledEffects >= 0 and read(beam._rewardToDetermineColor) or 0
    end)
  end
  whilePlaying('payoff', function(payoff) return payoff end)
  whilePlaying('color', function(payoff) return matrix:getColorInterval(payoff) - 1 end)
  reader:players('due', BEAM, function(beam) return beam._framesTillScheduledEffects end)
  reader:players('finished', BEAM, function(beam) return beam._endEpisodeOnNextFrame and 1 or 0 end)
  reader:players('inventory', BEAM, function(_, index)
    return matrix:getPlayerInventory(index):val()
  end)
  reader:players('cap', 'ReadyToInteractMarker', function(marker)
    local state = marker.gameObject:getState()
    return state == 'ready' and 1 or (tonumber(state:match('%d+$')) or -1) + 1
  end)
end

-- A row player who wins has its inventory reset at once.
local function readTies(reader, matrix)
  local wins, beams = reader:outcome('tie', #reader.avatars), reader:components(BEAM)
  for _, beam in ipairs(beams) do
    local resolve = beam._resolve
    beam._resolve = function(_, row, column, hitter)
      resolve(beam, row, column, hitter)
      if beams[row]._rewardToDetermineColor == beams[column]._rewardToDetermineColor then
        wins(row, matrix.playerCollectedAtLeastOneResource[row] and 0 or 1)
      end
    end
  end
end

return function(reader)
  local matrix = reader:components('TheMatrix')[1]
  readGames(reader, matrix)
  readTies(reader, matrix)
  reader:cooldown('interact', BEAM)
  reader:order('interact', 'hitBeam', 'gameInteraction')
  reader:cells('damage', 'Destroyable', function(own)
    return own._config.initialHealth - own._variables.health
  end)
  reader:cells('gone_for', 'Resource', function(own)
    local isGone = own.gameObject:getState() == own._config.waitState
    return isGone and math.min(reader.age(own.gameObject), own._config.regenerationDelay) or 0
  end)
end
